"""What runs the public tests on a student's machine. A release ships it as tests/checklist/.

It and whatever it imports need only the standard library and pytest, and know no assignment.
"""
