"""Stacking: the members' scores become derived columns, which the final estimator reads."""

import numpy as np

from tensorwood.formats.pickles.records import Record
from tensorwood.formats.sklearn.nodes import classes_of
from tensorwood.formats.sklearn.wrappers.averages import named_members
from tensorwood.formats.sklearn.wrappers.members import Answers, Classes, Member, relabelled
from tensorwood.formats.sklearn.wrappers.site import Site
from tensorwood.model.steps import Step


def stacking(site: Site, model: Record) -> Member:
    if isinstance(model.get("_label_encoder"), list):
        raise site.refusal("has several targets, which Tensorwood does not read in a stack")
    classes = classes_of(model) if model.name == "StackingClassifier" else ()
    members, columns = named_members(model).values(), list[Step]()
    for (name, each), method in zip(members, model.sequence("stack_method_", len(members)), strict=True):
        inner = site.within(name)
        answers = site.combiner.answers(inner.coded_member(each, classes))
        tensor, about = _response(inner, answers, method, classes)
        names = [f"{name}: {word}" for word in about]
        columns += site.scores_as_columns(tensor, names)
    top = site.within("final").stacked(columns, model.flag("passthrough"))
    final = top.member(model.record("final_estimator_"), bool(classes))
    if not classes:
        return final
    return relabelled(final, tuple(classes[at] for at in site.places(final, range(len(classes)))))


def _response(site: Site, answers: Answers, method: object, classes: Classes) -> tuple[str, list[str]]:
    """What a member hands on, and a word for each of its columns."""
    c = site.combiner
    if classes and answers.width != len(classes):
        raise site.refusal("does not know all of the stack's classes")
    shown = classes[1:] if len(classes) == 2 else classes
    match method:
        case "predict_proba" if answers.scores:
            tensor = c.column(answers.scores, 1) if len(classes) == 2 else answers.scores
            return tensor, [f"probability of {label}" for label in shown]
        case "decision_function" if answers.decision:
            return answers.decision, [f"margin of {label}" for label in shown]
        case "predict" if answers.choice and not isinstance(answers.classes[0], str):
            return c.look_up(np.array(answers.classes, np.float64), answers.choice), ["class"]
        case "predict" if answers.scores and not classes and answers.width == 1:
            return answers.scores, ["prediction"]
        case _:
            raise site.refusal("lacks the method that the stack calls")
