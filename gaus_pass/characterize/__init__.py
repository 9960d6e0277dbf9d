"""Measures operators on a device. To add a device, write a class that follows `Device`."""

from gaus_pass.characterize.device import Device, Implementation

__all__ = ["Device", "Implementation"]
