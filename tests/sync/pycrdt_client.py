"""Syncs with the document at the given URL, appends a word, and prints the text's length once someone has answered."""

import asyncio
import sys
from collections.abc import AsyncIterator

from pycrdt import Doc, Provider, Text
from websockets.asyncio.client import ClientConnection, connect


class Channel:
    path = "yfork"

    def __init__(self, socket: ClientConnection) -> None:
        self.send = socket.send
        self.socket = socket

    def __aiter__(self) -> AsyncIterator[str | bytes]:
        return aiter(self.socket)


async def main(url: str) -> None:
    doc = Doc()
    text = doc.get("t", type=Text)
    async with connect(url, max_size=None, proxy=None) as socket, Provider(doc, Channel(socket)) as provider:
        await provider.synced.wait()
        text += " python"
        while not str(text).endswith(" answer"):
            await asyncio.sleep(0.02)
        print(len(str(text)))


asyncio.run(main(sys.argv[1]))
