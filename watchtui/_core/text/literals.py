"""Tokens that stand for one character, where the character itself would be taken for syntax.

They keep a variable's value as text. Whatever reads the text last turns them back.
"""

BRACE = "{literal.brace}"
BACKSLASH = "{literal.backslash}"
# By token name, as `templates.render` looks values up.
LITERALS = {BRACE[1:-1]: "{", BACKSLASH[1:-1]: "\\"}
