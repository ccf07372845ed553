"""Extracting the transducer that a model computes, from its predictions alone.

In `extracting`, `learning` finds the machine by asking the `questions` that it is unsure of, and
`checking` sets it against a reference machine. `record` holds what both found.

1. It sets aside a fifth of the distinct inputs, and at most 2,000. It asks the model the others.
2. `ostia-tolerant` learns a machine from those answers, so a network's stray errors do not become
   states. If the model gives no answer to some inputs, a second machine learns which, and the two
   are composed.
3. It makes up further inputs from pieces of the given ones: through the arcs that few answers have
   crossed, and around the answers that the machine gets wrong. It then learns again, until the
   machine stops improving or the questions run out.
4. It keeps a machine that gives every answer, and that a further round of questions leaves as it
   was. Otherwise it keeps the one that departs from the model on the fewest given inputs, with one
   more counted for each state. Made-up inputs seek out a network's errors, so a machine that
   follows them is large, and less faithful on ordinary inputs.
"""
