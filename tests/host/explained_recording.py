# SPDX-License-Identifier: GPL-2.0
"""Made-up recordings with the evidence that record --explain adds. Times are in us."""
from recording_writer import RESULT, Recording, evidence_probe, exit_probe, span_probe, wait_probe

PROBES = {
    "sensor_sample": exit_probe("sensor_sample", RESULT),
    "sensor_transfer": exit_probe("sensor_transfer"),
    "sensor_calibrate": exit_probe("sensor_calibrate"),
    "eth_interrupt": exit_probe("eth_interrupt"),
    "wakeup": wait_probe("wakeup"),
    "offcpu": wait_probe("offcpu"),
    "request": span_probe("request"),
    **{event: evidence_probe(event, *labels) for event, *labels in (
        ("switch", "preempt", "state", "priority", "next", "next_priority"),
        ("waking", "task", "$context"), ("irq_entry", "irq", "name"), ("irq_exit",),
        ("softirq_entry", "vec_nr"), ("softirq_exit",), ("nmi", "handler", "delta_ns"),
        ("blocked_at", "stack"), ("woken_from", "task", "stack"))},
}
# Each is an id, a name and the kernel's priority.
IDLE, SENSOR = (0, b"swapper", 120), (171, b"sensor", 19)
WORKER, MAKE = (40, b"kworker/1:1", 120), (512, b"make", 120)
NET_RX = 3


class Machine:
    """Its events belong to whichever task it last switched to on their CPU."""

    def __init__(self, path, *running):
        self.recording = Recording(path, list(PROBES.values()))
        self.running = list(running)

    def event(self, time, cpu, name, *values):
        tid, comm, _ = self.running[cpu]
        self.recording.event(round(time * 1000), list(PROBES).index(name), values, cpu, tid, comm)

    def call(self, start, end, cpu, name, *values):
        self.event(end, cpu, name, round((end - start) * 1000), *values)

    def switch(self, time, cpu, task, blocks_in=()):
        if blocks_in:
            self.event(time, cpu, "blocked_at", self.recording.stack(*blocks_in))
        self.event(time, cpu, "switch", int(not blocks_in), 2 * bool(blocks_in),
                   self.running[cpu][2], task[0], task[2])
        self.running[cpu] = task

    def wake(self, time, cpu, task, frames):
        self.event(time, cpu, "waking", task[0], 0)
        self.event(time, cpu, "woken_from", task[0], self.recording.stack(*frames))

    def interrupt(self, start, end, cpu, name=b"eth0"):
        self.event(start, cpu, "irq_entry", 65, name)
        self.call(start + 1, end - 1, cpu, "eth_interrupt")
        self.event(end, cpu, "irq_exit")


def record_inversion(path, hog=MAKE, device=b"eth0"):
    """The sensor's last sample blocks on a mutex, whose holder has to wait behind the hog."""
    machine = Machine(path, IDLE, IDLE)
    machine.switch(1, 1, WORKER)
    for start in range(1000, 10000, 1000):
        machine.switch(start - 10, 0, SENSOR)
        machine.call(start + 10, start + 60, 0, "sensor_transfer")
        machine.call(start, start + 70 + start % 7, 0, "sensor_sample", 0)
        machine.switch(start + 90, 0, IDLE, ("do_nanosleep",))
        machine.wake(start + 985, 0, SENSOR, ("hrtimer_wakeup",))
    machine.switch(9990, 0, SENSOR)
    machine.interrupt(10200, 11500, 0, device)
    machine.switch(12000, 0, IDLE, ("mutex_lock", "sensor_sample", "sensor_thread"))
    machine.switch(12500, 1, hog)
    machine.switch(17000, 1, WORKER)
    machine.call(9500, 17990, 1, "sensor_calibrate")
    machine.wake(18000, 1, SENSOR, ("mutex_unlock", "run_calibration", "process_one_work"))
    machine.switch(18100, 1, IDLE, ("worker_thread",))
    machine.switch(18300, 0, SENSOR)
    machine.call(12000, 18300, 0, "offcpu")
    machine.call(18000.002, 18300.002, 0, "wakeup")
    machine.event(18400, 0, "softirq_entry", NET_RX)
    machine.event(18600, 0, "softirq_exit")
    machine.event(18800, 0, "nmi", machine.recording.stack("perf_event_nmi_handler")[0], 100000)
    machine.call(19000, 19900, 0, "sensor_transfer")
    machine.call(10000, 20000, 0, "sensor_sample", -110)
    machine.switch(20100, 0, IDLE, ("do_nanosleep",))
    return machine
