# SPDX-License-Identifier: GPL-2.0
"""Headless Chromium, driven by its DevTools protocol over two pipes. It opens only local files."""
import base64
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-extensions",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--disable-dev-shm-usage",
         "--remote-debugging-pipe")

KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "PageUp": 33, "PageDown": 34, "End": 35,
             "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    def __init__(self):
        program = os.environ.get("TAPLINE_CHROMIUM") or shutil.which("chromium")
        assert program, "chromium is not in PATH; run 'make deps', or set TAPLINE_CHROMIUM"
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # Chromium will not start as root with its sandbox. It wants the pipes as 3 and 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *FLAGS,
             f"--user-data-dir={self.profile.name}", *["--no-sandbox"] * (os.geteuid() == 0)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.pending, self.serial, self.events, self.session = b"", 0, [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def close(self):
        """Chromium ends when its pipe does."""
        self.process.stdin.close()
        self.process.stdout.read()
        self.process.stdout.close()
        self.process.wait()
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.pending:
            data = self.process.stdout.read1()
            assert data, "Chromium has exited"
            self.pending += data
        message, self.pending = self.pending.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **parameters):
        self.serial += 1
        request = {"id": self.serial, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (message := self.receive()):
            self.events.append(message)
        assert "result" in message, message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path):
        self.events = []
        self.call("Page.navigate", url=Path(path).absolute().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.events.append(self.receive())

    def evaluate(self, expression):
        """After the page has stopped being busy, and has drawn whatever it was about to."""
        reply = self.call("Runtime.evaluate", awaitPromise=True, returnByValue=True, expression=(
            "new Promise(function wait(done) { requestAnimationFrame(() => setTimeout(() =>"
            "document.querySelector('[aria-busy]') ? wait(done) : done())); })"
            f".then(() => {expression})"))
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             ".map(node => node.textContent)")

    def rows(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector + ' tbody tr')})]"
                             ".map(row => [...row.cells].map(cell => cell.textContent))")

    def box(self, selector):
        return self.evaluate(f"{{ const node = document.querySelector({json.dumps(selector)});"
                             "node.scrollIntoView({block: 'nearest'});"
                             "return node.getBoundingClientRect().toJSON(); }")

    def mouse(self, kind, x, y, **parameters):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **parameters)

    def click(self, selector, x=5, y=5, drag=None):
        box = self.box(selector)
        x, y = box["x"] + x, box["y"] + y
        self.mouse("mousePressed", x, y, button="left", buttons=1, clickCount=1)
        if drag:
            x, y = x + drag[0], y + drag[1]
            self.mouse("mouseMoved", x, y, button="left", buttons=1)
        self.mouse("mouseReleased", x, y, button="left", clickCount=1)

    def wheel(self, selector, pixels, x=200, y=30):
        """Returns once the page has had the event."""
        box = self.box(selector)
        self.evaluate("{ window.wheeled = new Promise(done => addEventListener('wheel', done)); }")
        self.mouse("mouseWheel", box["x"] + x, box["y"] + y, deltaX=0, deltaY=pixels)
        self.evaluate("window.wheeled.then(() => 0)")

    def press(self, *keys):
        """Each is a character, or a name in KEY_CODES."""
        for key in keys:
            text = key if len(key) == 1 else "\r" * (key == "Enter")
            for kind in "keyDown", "keyUp":
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def has_focus(self, selector):
        return self.evaluate(f"document.activeElement.matches({json.dumps(selector)})")

    def tab_to(self, selector):
        for _ in range(60):
            if self.has_focus(selector):
                return
            self.press("Tab")
        raise AssertionError(f"Tab does not reach {selector}")

    def screenshot(self, path):
        self.evaluate("0")
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
