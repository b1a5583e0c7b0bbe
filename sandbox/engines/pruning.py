"""Removing the images and volumes that warmstart built, and that no container uses."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from itertools import takewhile
from typing import Any

import docker
from docker.errors import APIError, NotFound
from docker.utils import version_gte

from .docker import LABEL
from .task_images import TASK_LABEL


@dataclass
class Pruned:
    """What was removed."""

    images: int = 0
    volumes: int = 0
    bytes: int = 0
    """Of the layers that no other image holds, and of the volumes."""


def prune_engine(client: docker.DockerClient, *, everything: bool, labels: Sequence[str] = ()) -> Pruned:
    """Task images, and with `everything` the systems' images and our volumes too. Each must also have the `labels`."""
    api, pruned = client.api, Pruned()
    # Not by the engine's filters, which Podman reads in another way.
    found = [image for image in api.images() if _is_ours(image, everything) and _labels(image) >= {*labels}]
    used = {_plain(container["ImageID"]) for container in api.containers(all=True)}
    # Children go before their parents, which they keep from being deleted.
    for image in sorted(found, key=lambda image: -_depth(api, image["Id"])):
        tags = _tags(image)
        # An image that a user tagged, or built on one of ours, has our label too.
        if _plain(image["Id"]) not in used and all(tag.startswith("warmstart-") for tag in tags):
            _remove(api, image["Id"], tags, pruned)
    if everything:
        # Podman takes any one of several labels as a match, so `labels` does not narrow this there.
        named_too = {"all": "true"} if version_gte(api.api_version, "1.42") else {}
        report = api.prune_volumes({"label": [LABEL, *labels], **named_too})
        pruned.volumes = len(report["VolumesDeleted"] or ())
        pruned.bytes += report["SpaceReclaimed"]
    return pruned


def _is_ours(image: Mapping[str, Any], everything: bool) -> bool:
    for_a_system = LABEL in _labels(image) or any(tag.startswith("warmstart-sandbox:") for tag in _tags(image))
    return TASK_LABEL in _labels(image) or (everything and for_a_system)


def _labels(image: Mapping[str, Any]) -> set[str]:
    """Each as `name` and as `name=value`."""
    return {each for name, value in (image["Labels"] or {}).items() for each in (name, f"{name}={value}")}


def _tags(image: Mapping[str, Any]) -> list[str]:
    """As they were given. Podman puts Docker Hub's address before them."""
    return [tag.removeprefix("docker.io/library/") for tag in image["RepoTags"] or () if tag != "<none>:<none>"]


def _plain(image_id: str) -> str:
    """Podman gives some ids with the name of their hash, and some without."""
    return image_id.removeprefix("sha256:")


def _depth(api: docker.APIClient, image: str) -> int:
    with suppress(NotFound):
        return len(api.history(image))
    return 0


def _remove(api: docker.APIClient, image: str, tags: list[str], pruned: Pruned) -> None:
    try:
        history = api.history(image)
        deleted = {_plain(each.get("Deleted", "")) for name in tags or [image] for each in api.remove_image(name)}
    except APIError as error:
        # It went with a child of its own, or something has come to need it.
        if error.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
            return
        raise
    pruned.images += 1
    if _plain(image) in deleted:
        gone = takewhile(lambda layer: _plain(layer["Id"]) in {*deleted, "<missing>"}, history)
        pruned.bytes += sum(layer["Size"] for layer in gone)
