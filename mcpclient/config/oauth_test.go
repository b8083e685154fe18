package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOAuthKeysForParticularIssuers(t *testing.T) {
	for members, c := range map[string]struct {
		want    OAuth
		warning string
	}{
		`"redirectUri": "http://localhost:3118/callback"`:           {want: OAuth{RedirectURI: "http://localhost:3118/callback"}},
		`"redirectUri": " https://[::1]:8/ "`:                       {want: OAuth{RedirectURI: "https://[::1]:8/"}},
		`"redirectUri": "http://127.0.0.1:8", "callbackPort": 8`:    {want: OAuth{RedirectURI: "http://127.0.0.1:8", CallbackPort: 8}},
		`"redirectUri": "http://127.0.0.1:8", "callbackPort": 9`:    {OAuth{RedirectURI: "http://127.0.0.1:8", CallbackPort: 9}, `"callbackPort" is ignored`},
		`"issuer": "https://h/{tenantid}/v2.0", "assumePkce": true`: {want: OAuth{Issuer: "https://h/{tenantid}/v2.0", AssumePKCE: true}},
		`"redirectUri": null, "issuer": null`:                       {},
		`"redirect_uri": "http://localhost:3118"`:                   {want: OAuth{RedirectURI: "http://localhost:3118"}},
		`"pkce": true`: {warning: ignored},
	} {
		config := mustParse(t, "config.json", `{"servers": {"s": {"url": "http://h", "oauth": {`+members+`}}}}`)
		server := config.Server("s")
		if server.Err != nil {
			t.Errorf("%s: %v", members, server.Err)
			continue
		}
		c.want.Grant = "authorization_code"
		if diff := cmp.Diff(c.want, server.recipe.OAuth.Settings); diff != "" {
			t.Errorf("%s:\n%s", members, diff)
		}
		if got := strings.Join(config.Warnings, "\n"); !strings.Contains(got, c.warning) || (got == "") != (c.warning == "") {
			t.Errorf("%s: got the warnings %q, want %q", members, got, c.warning)
		}
	}
}
