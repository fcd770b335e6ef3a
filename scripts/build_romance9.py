"""Rebuild the bundled romance9: python scripts/build_romance9.py OUT

It needs espeak-ng (1.51 made the bundled phones) and the `etymology` extra.
"""

import sys

from jaxcog.cli import main

if __name__ == "__main__":
    languages, via = "ca,es,fr,gl,it,oc,pt,ro,rup", "fro,frm,pro,osp"
    main(
        ["data", "build", *sys.argv[1:], "--languages", languages, "--ancestor", "la", "--via", via]
    )
