"""Turns a submission into marks. It knows no roster, platform or page."""
