"""The search for a few untyped rules that derive the pairs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from math import inf

from compolab.learners.grammar_induction.alphabet import TextPair
from compolab.learners.grammar_induction.candidates import Candidates, Strategy
from compolab.learners.grammar_induction.forest import BudgetSpentError, Cuts, Forest
from compolab.learners.grammar_induction.occurrences import Occurrences
from compolab.learners.grammar_induction.templates import Template

_VOTERS, _FEWEST_VOTES, _MOST_REPLACING = 80, 2, 2


def by_length(pair: TextPair) -> tuple[int, int, TextPair]:
    """The key that puts the shortest pairs first."""
    return len(pair[0]), len(pair[1]), pair


def _preference(rule: Template, votes: int) -> tuple[int, int, int, Template]:
    """The most rows first, and then the shortest and the most general rule."""
    return -votes, rule.size, -rule.arity, rule


class RuleSearch:
    """Each of the shortest rows without a derivation votes for the rules that would give it one.

    The winner is added, and rules that later ones make needless go again.
    """

    def __init__(
        self,
        rules: Iterable[Template],
        pairs: Iterable[TextPair],
        occurrences: Occurrences,
        strategy: Strategy,
        cuts: Cuts,
    ) -> None:
        self._pairs, self._strategy, self._cuts = sorted(pairs, key=by_length), strategy, cuts
        self._phrases = occurrences.phrases
        meanings = occurrences.likely_meanings(allows_dropping=strategy.allows_dropping)
        self._guesses = [
            Template(*word)
            for word, share in meanings.items()
            if share <= strategy.most_common_word
        ]
        self.rules = list(dict.fromkeys([*rules, *self._guesses]))
        """The best so far, which are of use even if the budget is spent."""

    def _forest(self, rules: Iterable[Template]) -> Forest:
        return Forest(dict.fromkeys(rules), self._cuts)

    def _winner(
        self, forest: Forest, voters: Sequence[TextPair], banned: Template | None
    ) -> Template | None:
        candidates = Candidates(forest, self._strategy, self._phrases)
        votes = Counter(rule for pair in voters for rule in candidates(pair))
        # A word needs no second row, unless it already has a meaning.
        known = {rule.source for rule in forest.rules}
        eligible = (
            rule
            for rule, count in votes.items()
            if rule != banned
            and (count >= _FEWEST_VOTES or (len(rule.source) == 1 and rule.source not in known))
        )
        return min(eligible, key=lambda rule: _preference(rule, votes[rule]), default=None)

    def _grown(
        self,
        rules: list[Template],
        pairs: Sequence[TextPair],
        banned: Template | None = None,
        most: float = inf,
    ) -> list[Template]:
        """The same list, with winners added until no row is left to vote or it has the most rules."""
        waiting, passed_over, added = list(pairs), list[TextPair](), 0
        forest = self._forest([*rules, *self._guesses])
        while waiting and len(rules) < most:
            rest = iter(waiting)
            voters = list(islice((pair for pair in rest if not forest.derives(pair)), _VOTERS))
            if winner := self._winner(forest, voters, banned):
                rules.append(winner)
                forest, waiting, added = (
                    self._forest([*rules, *self._guesses]),
                    [*voters, *rest],
                    added + 1,
                )
            else:
                # Half of them stay, to vote with longer rows.
                stay = voters[_VOTERS // 2 :] if len(voters) == _VOTERS else []
                passed_over, waiting = (
                    passed_over + voters[: len(voters) - len(stay)],
                    [*stay, *rest],
                )
            if not waiting and added:  # a later rule may have left an earlier row just one short
                waiting, passed_over, added = passed_over, [], 0
        return rules

    def _pruned(
        self, rules: Sequence[Template]
    ) -> tuple[list[Template], dict[Template, list[TextPair]]]:
        """The rules without those that no row needs, the least used tried first, and each one's rows."""
        forest, users = self._forest(rules), defaultdict(list)
        for pair in self._pairs:
            for rule in forest.rules_used(pair):
                users[rule].append(pair)
        kept = list(forest.rules)
        for rule in sorted(kept, key=lambda rule: (len(users[rule]), -rule.size, rule)):
            without = self._forest(other for other in kept if other != rule)
            if all(map(without.derives, users[rule])):
                kept.remove(rule)
                for pair in users.pop(rule):
                    for other in without.rules_used(pair):
                        users[other].append(pair)
        return kept, users

    def _cost(self, rules: Sequence[Template]) -> tuple[int, int]:
        """The length of the rules and of the rows that they leave out. At a tie, more general rules win."""
        forest = self._forest(rules)
        listed = (Template(*pair) for pair in self._pairs if not forest.derives(pair))
        return sum(rule.size for rule in (*rules, *listed)), -sum(rule.arity for rule in rules)

    def _undo_each_rule(self, users: dict[Template, list[TextPair]]) -> None:
        """Keep what grows back without it, if that is shorter."""
        cost, tried = self._cost(self.rules), set[Template]()
        while undone := next(
            (rule for rule in self.rules if rule.arity and rule not in tried), None
        ):
            tried.add(undone)
            voters = sorted(set(users[undone]), key=by_length)[: _VOTERS // 2]
            others = [rule for rule in self.rules if rule != undone]
            too_many = len(others) + _MOST_REPLACING + 1
            if len(grown := self._grown(others, voters, undone, too_many)) < too_many:
                rules, their_users = self._pruned([*grown, *self._guesses])
                if (their_cost := self._cost(rules)) < cost:
                    self.rules, users, cost = rules, their_users, their_cost

    def with_unread_words(self) -> list[Template]:
        """The rules, and the guess for each word that none of them reads."""
        read = set("".join(rule.source for rule in self.rules))
        return [*self.rules, *(guess for guess in self._guesses if read.isdisjoint(guess.source))]

    def run(self, *, undoes: bool) -> bool:
        """Grow, prune, and undo if asked. Says whether the budget sufficed."""
        with suppress(BudgetSpentError):
            self.rules, users = self._pruned(self._grown(self.rules, self._pairs))
            if undoes:
                self._undo_each_rule(users)
            return True
        return False
