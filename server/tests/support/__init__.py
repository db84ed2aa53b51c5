"""Real servers, scripted devices and other tools that the tests share."""
