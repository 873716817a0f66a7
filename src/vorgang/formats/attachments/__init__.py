"""Reads the files that come with a case. Each is read, or gets a note that says what was not.

`reading` is the way in. The other modules run in its child process, which `child` begins with the table of readers.
"""
