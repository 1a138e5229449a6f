# RUN: %python %s
"""A changed verdict, a lost test or a blind Valgrind does not pass."""

import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benchmarks"))

from harness.constant_time import judge
from harness.scale_command import our_seconds
from harness.suites import Verdicts, difference, read_cppunit, read_googletest, read_sqlite

from fenceline_sysroot.tools import Failure


class SuitesTest(unittest.TestCase):
    def test_each_format_gives_its_total_and_failures(self):
        googletest = (
            "[  FAILED  ] A.b (1 ms)\n[==========] 12 tests from 2 test suites ran. (5 ms)\n"
            "[  FAILED  ] 1 test, listed below:\n[  FAILED  ] A.b\n"
        )
        self.assertEqual(read_googletest(googletest), Verdicts(12, ["A.b"]))
        sqlite = "2 errors out of 90 tests on x\n!Failures on these tests: b-1.2 a-3\n"
        self.assertEqual(read_sqlite(sqlite), Verdicts(90, ["a-3", "b-1.2"]))
        cppunit = "Runs: 7   Failures: 1   Errors: 0\n 1: CppUnit::TestCaller<A>.testB\n"
        self.assertEqual(read_cppunit(cppunit), Verdicts(7, ["CppUnit::TestCaller<A>.testB"]))
        self.assertEqual(read_cppunit("OK (7 tests)\n"), Verdicts(7, []))

    def test_a_run_that_broke_off_has_no_verdicts(self):
        for read in (read_googletest, read_sqlite, read_cppunit):
            self.assertIsNone(read("[ RUN      ] A.b\n"))

    def test_only_the_same_verdicts_pass(self):
        plain = Verdicts(9, ["a"])
        self.assertIsNone(difference(Verdicts(9, ["a"]), plain))
        self.assertIn("in b", difference(Verdicts(9, ["a", "b"]), plain))
        self.assertIn("in a", difference(Verdicts(9, []), plain))
        self.assertIn("8 tests", difference(Verdicts(8, ["a"]), plain))

    def test_valgrind_must_report_the_control_and_nothing_else(self):
        self.assertIn("2 primitives", judge({"a": 0, "b": 0, "control": 1}))
        with self.assertRaisesRegex(Failure, "secret in b$"):
            judge({"a": 0, "b": 3, "control": 1})
        with self.assertRaisesRegex(Failure, "checked nothing"):
            judge({"a": 0, "control": 0})

    def test_only_our_stages_count_as_our_time(self):
        row = "  0.1 ( 1.0%)  0.2 ( 2.0%)  {} ( 3.0%)  9.0 ( 4.0%)  {}\n"
        report = row.format(0.25, "fenceline-edges") + row.format(5.0, "Greedy")
        self.assertEqual(our_seconds(report + row.format(0.5, "fenceline-harden")), 0.75)


if __name__ == "__main__":
    unittest.main()
