"""From clips of people to a gallery, and changing one safely."""
