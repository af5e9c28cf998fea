"""What the tests of Java models share."""

import faulthandler
import os
from pathlib import Path

import pandas as pd
import pytest

# A test's JVM is too short-lived for the optimising compiler and a parallel collector to pay.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def leave_faults_to_java():
    """The JVM handles segmentation faults of its own, and dies if pytest takes its handler away at the end."""
    faulthandler.disable()


def passengers(data_folder, mojo):
    """The Titanic table as the MOJO of 2019 reads it."""
    people = pd.read_csv(data_folder / "titanic.csv")
    return people.assign(CabinGiven=people.Cabin.notna(), TicketNum=0)[list(mojo.columns)]


def jar_folder():
    folder = Path(os.environ.get("LEADLINE_JARS", "absent"))
    if not folder.is_dir():
        pytest.skip("LEADLINE_JARS names no folder with the jars of tests/java/pom.xml")
    return folder
