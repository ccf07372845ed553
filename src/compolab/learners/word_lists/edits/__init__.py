"""The learner `edits`.

1. Each letter is aligned with what it writes. Where targets are edited copies of their sources, the
   alignment either keeps the most letters in the fewest runs, or goes sound by sound, as held-out
   rows decide. Otherwise it is estimated by hard EM. `rules` aligns in the same ways.
2. A log-linear model chooses each action: to pass a letter, to copy it, or to write a token. It
   sees up to five letters on each side, the nearest vowels, what it has written, and each tag. A
   beam of four searches the actions.
3. If neither direction of reading is far behind the other on held-out rows, both vote.
4. For a bundle of tags that training lacks, the form comes by analogy with three bundles that it
   has, as `evlerde` does from `ev`, `evde` and `evler`. That is less accurate than a trained
   bundle.
5. A word's other forms in training vote too, each weighted by how well its cell predicts the wanted
   one. `--set known_cells=0` turns that off.
"""
