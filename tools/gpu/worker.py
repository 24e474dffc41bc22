"""What runs beside the driver: take a job, and answer it."""

import functools
from collections.abc import Callable

from nirkit.ir.errors import NirError
from nirkit.tools.driver import report
from nirkit.tools.gpu.device import VULKAN_ERRORS, Device, choose_adapter
from nirkit.tools.gpu.executables import compile_versions
from nirkit.tools.gpu.jobs import Answer, Job, Settings
from nirkit.tools.gpu.modules import Module, Skipped, read_module
from nirkit.tools.gpu.timing import time_versions


class Session:
    """`tell` hears of each file that work begins on, so that a crash can be laid at its door."""

    def __init__(self, settings: Settings, tell: Callable[[str], None]) -> None:
        self.settings = settings
        self.adapter = choose_adapter(settings.device, timing=settings.timing is not None)
        self.is_sound = True  # after an error of the driver's, the device may be lost
        self._tell = tell
        self._place = ""

    # Bounds checks would be counted in the statistics, and made-up inputs are not safe without.
    @functools.cached_property
    def _plain_device(self) -> Device:
        return Device(self.adapter, robust=False)

    @functools.cached_property
    def _robust_device(self) -> Device:
        return Device(self.adapter, robust=True)

    def answer(self, job: Job) -> Answer:
        try:
            return self._measure(job)
        except Skipped as reason:
            return Answer(skipped=reason.message)
        except VULKAN_ERRORS as error:
            self.is_sound = False
            message = f"the driver answered {type(error).__name__}"
            return Answer(error=str(NirError(message, self._place)))
        except Exception as error:
            return Answer(error=report.describe(error, self._place or "nir-stats", self._place))

    def _announce(self, place: str) -> None:
        self._place = place
        self._tell(place)

    def _read(self, path: str, device: Device) -> Module:
        self._announce(path)
        module = read_module(path, self.settings.entry)
        assert module.shader.environment is not None
        try:
            device.check_support(module.shader.environment.capabilities, module.version)
        except NirError as error:
            raise Skipped(error.message) from None
        return module

    def _measure(self, job: Job) -> Answer:
        device = self._robust_device if job.timed else self._plain_device
        shaders = [[self._read(path, device) for path in each.paths] for each in job.members]
        stages = [{module.code.stage for module in each} for each in shaders]
        if any(len(each) > 1 for each in stages):
            raise NirError("the shaders to compare are of different stages")
        if len(stages) > 1 and set.union(*stages) != {"vertex", "fragment"}:
            raise NirError("this and its partner are not a vertex and a fragment shader")
        if job.timed:
            assert self.settings.timing is not None
            times, used = time_versions(device, shaders[0], self.settings.timing, self._announce)
            return Answer(times={job.members[0].name: times}, values_used=used)
        found = compile_versions(device, list(zip(*shaders, strict=True)), self._announce)
        names = [member.name for member in job.members]
        named = [row for row in zip(names, found, stages, strict=True) if row[0]]
        return Answer(
            statistics={name: statistics for name, statistics, _ in named},
            stages={name: stage for name, _, (stage,) in named},
        )
