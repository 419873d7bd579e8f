"""Engines that are small Python scripts."""

import sys
import textwrap


def scripted(path, script):
    path.write_text(f"#!{sys.executable}{textwrap.dedent(script)}")
    path.chmod(0o755)
    return str(path)
