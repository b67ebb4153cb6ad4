"""The command line: parse, call one function, present.

Commands import the rest of the product inside their bodies, because models can be imported only once Django is set
up, and that must wait until the command has chosen its home.
"""
