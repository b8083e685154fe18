package importer

import (
	"cmp"

	"queqiao-mcp/mcpclient/config/jsonc"
)

// A manifest tells how to obtain a program, and is no config: its addresses are those of a repository or an author.

// manifestAdvice names the kind of manifest that n is, and says what to do instead. It returns "" for anything else.
func manifestAdvice(n *jsonc.Node) string {
	const add = "add NAME -- COMMAND"
	hasName := func(n *jsonc.Node) bool { return textAt(n, "name") != "" }
	switch described := cmp.Or(n.Get("server"), n); { // the Registry's API wraps it
	case isEntry(n):
	case hasName(described) && cmp.Or(described.Get("packages"), described.Get("remotes")) != nil:
		return `It is a server.json of the MCP Registry, which is not converted. Give an address from its "remotes" to add NAME URL, ` +
			`or a package from its "packages" to ` + add + `, such as npx -y PACKAGE or uvx PACKAGE.`
	case n.Get("server", "mcp_config") != nil:
		return `It is the manifest of an MCP bundle, which is not converted. Give the command in its "server.mcp_config" to ` + add + "."
	case hasName(n) && cmp.Or(n.Get("version"), n.Get("repository"), n.Get("author"), n.Get("bugs")) != nil:
		return "It is the manifest of a package, such as a package.json. Give the command from its README to " + add + "."
	}
	return ""
}
