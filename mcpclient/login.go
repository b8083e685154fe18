package mcpclient

import (
	"context"
	"net/http"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/oauth"
	"queqiao-mcp/mcpclient/internal/session"
)

// usesOAuth is true for every HTTP server whose entry does not bring its own credentials.
func usesOAuth(launch *config.Launch) bool {
	return launch.Transport != config.Stdio && !config.HasAuthorization(launch.Headers)
}

func (s *Server) oauthTarget(launch *config.Launch) oauth.Target {
	return oauth.Target{
		Server:       s.Name,
		Launch:       launch,
		State:        s.pool.options.State,
		LoginCommand: s.command("login"),
		OnSecret:     func(token string) { s.pool.secrets.redactor.Add(tokenOf(s.Name, token)) },
	}
}

func (s *Server) authorizer(launch *config.Launch) func(http.RoundTripper) http.RoundTripper {
	if !usesOAuth(launch) {
		return nil
	}
	return func(base http.RoundTripper) http.RoundTripper { return oauth.Transport(s.oauthTarget(launch), base) }
}

func (s *Server) identity(launch *config.Launch) string {
	if !usesOAuth(launch) {
		return ""
	}
	// Every search asks this of every server. It sends no token and shows no message, so it needs no more of a target.
	return oauth.Identity(oauth.Target{Server: s.Name, Launch: launch, State: s.pool.options.State})
}

func (s *Server) loginTarget() (oauth.Target, error) {
	launch, err := s.resolve(s.Config())
	if err != nil {
		return oauth.Target{}, err
	}
	if !usesOAuth(launch) {
		return oauth.Target{}, fault.New(fault.InvalidRequest, "the server %q has no login: it is a local program, or its entry sets an Authorization header. Put its credentials in its config entry.", s.Name)
	}
	return s.oauthTarget(launch), nil
}

// Login has the person log in, on a connection of its own. It shows them an address, takes the redirect URLs that they
// paste, and warns of a line that it ignores. It returns fault.ErrNoLoginNeeded if the server answers without a login.
func (s *Server) Login(ctx context.Context, pasted <-chan string, warn, show func(string)) error {
	target, err := s.loginTarget()
	if err != nil {
		return err
	}
	prompt := oauth.Prompt{Show: show, Pasted: pasted, Warn: warn}
	return oauth.Login(ctx, target, prompt, func(ctx context.Context, wrap func(http.RoundTripper) http.RoundTripper) error {
		probe, failure := session.Open(ctx, session.Options{
			Launch: target.Launch, Version: s.pool.options.Version, Log: s.log, Output: s.log.NewOutput(), Authorize: wrap, OnToolsChanged: func() {},
		})
		if failure == nil {
			defer probe.Close(context.Canceled)
			_, failure = probe.List(ctx, session.CallOptions{InactivityTimeout: s.Config().Timeout}, session.Tools)
		}
		if failure != nil {
			return s.redacted(failure)
		}
		return nil
	})
}

// Logout forgets the server's login, and reports whether there was one.
func (s *Server) Logout(ctx context.Context) (bool, error) {
	target, err := s.loginTarget()
	if err != nil {
		return false, err
	}
	return oauth.Logout(ctx, target)
}

// LoginState describes the stored login without asking anyone. It fails with invalid_request if there can be none.
func (s *Server) LoginState() (oauth.LoginState, error) {
	target, err := s.loginTarget()
	if err != nil {
		return oauth.LoginState{}, err
	}
	return oauth.Status(target)
}
