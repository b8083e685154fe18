"""A server on FastMCP whose ids have 19 digits. It keeps a journal in its working folder."""

from fastmcp import FastMCP

server = FastMCP("shop")


@server.tool
def find_order(item: str) -> dict:
    """Finds the order of tea or of rice."""
    return {"id": {"tea": 2026110000000000301, "rice": 2026110000000000302}[item]}


@server.tool
def cancel_order(id: int) -> str:
    """Cancels an order."""
    with open("journal", "a", newline="") as journal:
        journal.write(f"{id}\n")
    return "cancelled"
