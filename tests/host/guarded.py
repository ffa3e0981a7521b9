# SPDX-License-Identifier: GPL-2.0
"""Every test file imports this, so that it cannot trace this machine even when run by itself."""
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2]))

from lab import guard  # noqa: E402

guard.install()
