"""The package's version and its pin of PyTorch, for scikit-build-core."""

import re
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_HERE = Path(__file__).parent
_CLOUDPICKLE = "cloudpickle>=3"


def _setting(file: str, pattern: str) -> str:
    return str(re.findall(pattern, (_HERE.parents[1] / file).read_text(encoding="utf-8"))[0])


class Provider:
    """An sdist serves every PyTorch. A wheel is compiled against one minor release, and says so."""

    _is_sdist = False

    def build_state(self, build_state: str) -> None:
        self._is_sdist = build_state == "sdist"

    def dynamic_wheel(self, settings: Mapping[str, Any]) -> dict[str, bool]:
        return {"dependencies": True}

    def dynamic_metadata(
        self, settings: Mapping[str, Any], project: Mapping[str, Any]
    ) -> dict[str, Any]:
        version = _setting("CMakeLists.txt", r"project\(cct VERSION ([0-9.]+)")
        if self._is_sdist:
            oldest = _setting("tools/cmake/CctDependencies.cmake", r"CCT_OLDEST_TORCH ([0-9.]+)\)")
            return {"version": version, "dependencies": [f"torch>={oldest}", _CLOUDPICKLE]}
        # This folder is not on the path.
        release = runpy.run_path(str(_HERE / "users_torch.py"))["find"]().release
        return {
            "version": f"{version}+torch{release}",
            "dependencies": [f"torch=={release}.*", _CLOUDPICKLE],
        }
