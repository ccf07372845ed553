"""The learner `induced-grammar`.

It first finds a few untyped rules that derive the pairs, and then learns which rule may stand in which
place of another. Inside, a token is one character, so that Python's strings do the matching.

1. Words. A word is guessed to mean the token that nearly always comes with it, or else itself, if
   it is also a target token. A fixed phrase, such as `it is said that`, counts as one word.
2. Inner spans. Rows are taken apart in every way that keeps each word with its token, and EM keeps
   the rules that recur. So no row needs to be short.
3. Rules. Each of the shortest rows without a derivation votes for every rule that would complete
   one, and the winner is added. Needless rules go again. Then each rule is undone in turn, and what
   grows back is kept if the rules and the underived rows together are shorter, or as short and more
   general.
4. Places. The rules have no nonterminals. Instead, EM counts how often each rule stands as each
   child of each other, and these chances choose between parses. An unseen rule is likelier in a
   place if similar places have it. A rule is very unlikely where it gives a training source a
   second target and no row needs it.
5. Attempts. The first attempt allows only rules that write every child and have a word between any
   two. Further ones skip step 2, and allow unwritten or neighbouring children. They are made only
   if the rows that were kept back need them, and those rows choose among them.
"""
