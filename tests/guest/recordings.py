# SPDX-License-Identifier: GPL-2.0
"""Makes recordings and reads them back."""
import shutil
import tempfile

from demo import ProbeTest, fire
from harness import tapline
from harness.tracer import Background, Trace

# Over demo_values, they give every kind of value: whole, cut short and unreadable.
RICH_PROBES = (
    "t:numbers demo_item_tp item->id item->word:x32 item->negative item->big item->colour "
    "+4(item):char item->next",
    "t:texts demo_item_tp item->name:string item->tags:string[3] item->callback:symbol "
    "item->samples:s16[4] bits=+44(item):b4@4/8[2]",
    "t:faults demo_item_tp item->id item->next->next->id item->next->next->label:string",
    "f demo_fail%return error $retval",
    "demo_values:demo_integers",
    "demo_values:demo_arrays",
)


class Recorder(Background):
    """'tapline record', armed. Its JSON is on standard output, since -o names the recording."""

    def __init__(self, directory, *arguments, **options):
        self.directory = directory
        super().__init__(*arguments, subcommand="record", **options)

    def command_line(self, arguments, command):
        self.output = self._stdout
        return ["record", "--format", "json", "-o", self.directory, *arguments]


class RecordingTest(ProbeTest):
    def setUp(self):
        self.parent = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, self.parent)
        self.directory = f"{self.parent}/recording"
        if "demo_hits" in self.modules:
            fire("demo_hits", "reset")

    def record(self, *arguments, command, status=0, **options):
        return tapline("record", "-o", self.directory, *arguments, "--", "sh", "-c", command,
                       status=status, **options)

    def start_recording(self, *arguments, **options):
        recorder = Recorder(self.directory, *arguments, **options)
        self.addCleanup(recorder.close)
        return recorder

    def report(self, *arguments, is_whole=True):
        """Unless some events were overwritten or not selected, it must have all of them."""
        done = tapline("report", "--format", "json", self.directory, *arguments)
        return Trace(done.stdout, stderr=done.stderr, subcommand="trace" if is_whole else "report")
