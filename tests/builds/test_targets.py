"""Finding a feature's function and its file, however the check is written."""

import pytest

from arreio.builds.features import FeatureList
from arreio.builds.led import targets


@pytest.mark.parametrize(
    ("description", "check", "path", "shown"),
    [
        (
            "Weighs a pot",
            "python3 -c 'from pots import weigh; assert weigh(2) == 4'",
            "pots.py",
            "assert weigh(2) == 4",
        ),
        (
            "weigh(n) doubles",
            "python3 -c \"import pots as p; assert p.weigh('a') == 4\"",
            "pots.py",
            "assert weigh('a') == 4",
        ),
        (
            "weigh, in kiln/pots.py",
            "x\nfrom kiln import pots\nself.assertEqual(pots.weigh(2), 4)",
            "kiln/pots.py",
            "assertEqual(weigh(2), 4)",
        ),
        (
            "weigh(n)",
            "x\nsys.path.insert(0, 'src')\nfrom pots import *\nassert weigh(2) == 4, weigh(2)",
            "src/pots.py",
            "assert weigh(2) == 4",
        ),
        (
            "weigh(n)",
            "x weigh\nimport sys, pots\nCASES = {\n'weigh': [\n((2,), 4),\n],\n}\ngetattr(pots, n)",
            "pots.py",
            "'weigh': [\n((2,), 4),",
        ),
        (
            "weigh(n)",
            "node a\nconst { weigh } = require('../lib/pots');\nassert.equal(weigh(2), 4);",
            "lib/pots.js",
            "assert.equal(weigh(2), 4);",
        ),
        (
            "weigh(n)",
            "node a\nimport { weigh } from './pots.mjs';\nassert(weigh(2) === 4)",
            "pots.mjs",
            "assert(weigh(2) === 4)",
        ),
    ],
)
def test_the_function_its_file_and_its_tests(description, check, path, shown):
    (feature,) = FeatureList([{"description": description, "check": check.split("\n")[0]}]).features
    assert targets.function_name(feature, check, "cannot import name 'pots'") == "weigh"
    assert targets.module_of("weigh", check, description, ["kiln/__init__.py"]) == path
    assert targets.tests_of(check, "weigh").removeprefix("self.") == shown
