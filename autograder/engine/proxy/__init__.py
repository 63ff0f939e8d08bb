"""How values, objects and calls cross between a test and a student's code.

docs/boundary.md has the rules. A call such as `model.fit(X)` goes through these files:

    handles.py        `model` is a handle, whose proxy class turns each use into a request
    trusted_side.py   sends the request, and distrusts the reply
    surroundings.py   adds what the test has changed around the call, such as the folder
    sharing.py        encodes and decodes a message, and numbers what both sides hold
    codecs.py         takes `X` apart and builds it again, with array_codecs.py and errors.py
    watching.py       finds the changes that either side has made to `X` since it crossed
    shipping.py       packs a `@sandboxed` function
    wire.py           carries the bytes
    student_side.py   does what was asked, and lends what cannot be copied
"""
