package mcpclient

// Redact replaces, in text, each secret that the server's entry or its login has given so far. Resolve makes those of
// the entry known.
func (s *Server) Redact(text string) string { return s.log.Redact(text) }
