package ops

import (
	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/config"
)

// An Inspection is what can be told of the owner's instance of a server without connecting. It holds secrets.
type Inspection struct {
	Launch *config.Launch
	Folder string             // empty for a remote server
	Tools  *mcpclient.Catalog // nil if none are cached
}

// Inspect resolves a server's entry as it would be for the owner's next start. No operation leads here.
func (s *Service) Inspect(name string) (Inspection, error) {
	server, err := s.ownersServer(name)
	if err != nil {
		return Inspection{}, err
	}
	launch, err := server.Resolve()
	if err != nil {
		return Inspection{}, err
	}
	return Inspection{Launch: launch, Folder: server.WorkingFolder(), Tools: server.Cached()}, nil
}
