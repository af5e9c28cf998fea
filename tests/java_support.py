"""What the tests of Java models share."""

import faulthandler
import os
from pathlib import Path

import pytest


def leave_faults_to_java():
    """The JVM handles segmentation faults of its own, and dies if pytest takes its handler away at the end."""
    faulthandler.disable()


def jar_folder():
    folder = Path(os.environ.get("LEADLINE_JARS", "absent"))
    if not folder.is_dir():
        pytest.skip("LEADLINE_JARS names no folder with the jars of tests/java/pom.xml")
    return folder
