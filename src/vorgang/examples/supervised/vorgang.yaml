language: de
timezone: Europe/Berlin
