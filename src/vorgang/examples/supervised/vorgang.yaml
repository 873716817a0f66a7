language: de
timezone: Europe/Berlin
currency: EUR
