import unittest

from kiln import firing_hours


class FiringHours(unittest.TestCase):
    def test_from_room_temperature(self):
        self.assertEqual(firing_hours(20, 1020, 100), 10)

    def test_from_a_warm_kiln(self):
        self.assertEqual(firing_hours(200, 950, 150), 5)
