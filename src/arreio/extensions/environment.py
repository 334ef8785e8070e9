"""Telling the model where it is."""

from collections.abc import Sequence

from arreio.agent.playbook import ActorExtension
from arreio.context.environment import SOURCE, environment_section, visible_names
from arreio.core.messages import Section


class Environment(ActorExtension):
    """The folder, the date, the git state and a few names, once in a conversation."""

    def applies(self) -> bool:
        return self.actor.equipment.has_built_in_tools and not self.actor.profile.listing_characters

    def opening(self) -> Sequence[Section]:
        if SOURCE in self.actor.conversation.ledger.kept:
            return ()
        equipment = self.actor.equipment
        folder = equipment.project.folder
        names = equipment.permissions.searchable(folder, visible_names(folder))
        return [environment_section(folder, names, (equipment.sources.root / ".git").exists())]
