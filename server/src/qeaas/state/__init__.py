"""The state folder: certificate authorities, and the devices that may connect."""
