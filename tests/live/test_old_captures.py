"""A capture of each format version opens whole. Beside each is what it said when it was made."""

import json

from harness import TESTS, Case, Profile


class OldCaptures(Case):
    def test_each_says_what_it_always_said(self):
        captures = sorted(TESTS.glob("captures/version-*.whyslow"))
        self.assertTrue(captures)
        for capture in captures:
            with self.subTest(capture.name):
                self.assertEqual(self.whyslow("report", capture).stderr, "")
                profile, expected = Profile(self, capture), json.loads(capture.with_suffix(".json").read_text())
                for field, value in expected["run"].items():
                    self.assertAlmostEqual(profile.run[field], value, places=2, msg=field)
                for name, seconds in expected["total_cpu_s"].items():
                    self.assertAlmostEqual(profile.seconds(name), seconds, places=3, msg=name)
                lines = [[row["file"], row["line"], row["function"], row["source"]] for row in profile.report["lines"]]
                for line in expected["lines"]:
                    self.assertIn(line, lines)
                for name, calls in expected.get("calls", {}).items():
                    self.assertEqual(profile.stage(name)["calls"], calls)
                findings = [[row["cause"], row["function"], row["line"]] for row in profile.report["findings"]]
                for finding in expected.get("findings", []):
                    self.assertIn(finding, findings)
                for api in {"gl", "opencl"} & set(expected):
                    self.assertEqual({field: profile.report[api][field] for field in expected[api]}, expected[api])
                if "changed_pixels" in expected:
                    draws = profile.report["gl"]["captured"][0]["draws"]
                    self.assertEqual([draw["target"]["changed_pixels"] for draw in draws], expected["changed_pixels"])
