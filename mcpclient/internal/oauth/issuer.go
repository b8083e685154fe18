package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/tidwall/gjson"
)

// errNotMetadata is for an address that answers with something else, as a web site does that has a page for every path.
var errNotMetadata = errors.New("its authorization server answers with a page or other data where its metadata should be")

const assumePKCEAdvice = "If you know that it supports PKCE, as Entra and Cognito do, set oauth.assumePkce to true"

// findIssuer fills in the metadata of the resource's first authorization server. A failure at one well-known address
// does not end the search, and a document that declares PKCE is preferred to an earlier one that does not.
func (t Target) findIssuer(ctx context.Context, documents *documentCache, d *discovery) error {
	d.issuer = d.resource.AuthorizationServers[0]
	standard, customary := issuerMetadataURLs(d.issuer)
	var refusal, failure, page error
	for _, address := range standard {
		metadata, err := t.fetchIssuerMetadata(ctx, documents, address, d.issuer)
		_, needsSetting := errors.AsType[settingError](err)
		switch {
		case metadata != nil && len(metadata.CodeChallengeMethodsSupported) > 0:
			d.server, d.hasIssuerMetadata = metadata, true
			return nil
		case metadata != nil:
			d.server = cmp.Or(d.server, metadata)
		case needsSetting:
			refusal = cmp.Or(refusal, err)
		case !errors.Is(err, errNotMetadata):
			failure = cmp.Or(failure, err)
		case d.hasResourceMetadata: // without it, the server may be of revision 2025-03-26, and need no metadata
			page = err
		}
	}
	for _, address := range customary {
		if d.server == nil && refusal == nil {
			d.server, _ = t.fetchIssuerMetadata(ctx, documents, address, d.issuer) // these may be another issuer's
		}
	}
	d.hasIssuerMetadata = d.server != nil
	if d.hasIssuerMetadata {
		return nil
	}
	if err := cmp.Or(refusal, failure, page); err != nil {
		return err
	}
	// Revision 2025-03-26 gives these endpoints to an authorization server without metadata.
	base := strings.TrimSuffix(d.issuer, "/")
	d.server = &oauthex.AuthServerMeta{Issuer: d.issuer, AuthorizationEndpoint: base + "/authorize", TokenEndpoint: base + "/token", RegistrationEndpoint: base + "/register"}
	return nil
}

// issuerMetadataURLs returns the addresses of the specification, in its order, and the others at which issuers with
// a path are known to publish. A document must name the issuer wherever it is found.
func issuerMetadataURLs(issuer string) (standard, customary []string) {
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	address, _ := url.Parse(issuer) // the SDK has parsed it
	root, path := address.Scheme+"://"+address.Host, strings.TrimRight(address.EscapedPath(), "/")
	if path == "" {
		return []string{root + oauth, root + openID}, nil
	}
	return []string{root + oauth + path, root + openID + path, root + path + openID},
		[]string{root + path + oauth, root + oauth, root + openID}
}

// fetchIssuerMetadata returns nil and no error if the address has nothing. It accepts metadata that names another
// issuer only if oauth.issuer does too.
func (t Target) fetchIssuerMetadata(ctx context.Context, documents *documentCache, address, issuer string) (*oauthex.AuthServerMeta, error) {
	documents.last = document{}
	metadata, err := oauthex.GetAuthServerMeta(ctx, address, issuer, documents.client())
	if documents.last.status/100 != 2 {
		return nil, err
	}
	doc := gjson.ParseBytes(documents.last.body)
	named, accepted := doc.Get("issuer").Str, t.settings().Issuer
	switch {
	case !doc.IsObject() || doc.Get("token_endpoint").Str == "":
		return nil, errNotMetadata
	case sameIssuer(named, issuer):
		return metadata, err
	case accepted == "" || !sameIssuer(cmp.Or(named, issuer), accepted) && !fillsTenant(named, accepted):
		return nil, t.issuerMismatch(named, issuer, len(doc.Get("code_challenge_methods_supported").Array()) > 0)
	}
	metadata, err = oauthex.GetAuthServerMeta(ctx, address, named, documents.client())
	if metadata != nil && (named == "" || fillsTenant(named, accepted)) {
		metadata.Issuer = accepted // oauth.issuer names the tenant, and the document does not
	}
	return metadata, err
}

// issuerMismatch also names oauth.assumePkce if the login would be refused for that next.
func (t Target) issuerMismatch(named, issuer string, declaresPKCE bool) error {
	text := fmt.Sprintf("the metadata of its authorization server names the issuer %q, which does not match issuer %q, for which it was fetched. "+
		"If you trust that the two are the same service, set oauth.issuer to %q", excerpt(named), excerpt(issuer), excerpt(cmp.Or(named, issuer)))
	if !declaresPKCE && !t.settings().AssumePKCE && !t.usesClientCredentials() {
		text += ". The metadata does not declare PKCE either. " + assumePKCEAdvice
	}
	return settingError(text)
}

func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

// fillsTenant reports whether issuer is template with one path segment in place of {tenantid}. Entra's metadata for
// all tenants names such a template, and its answers then name the tenant of the user.
func fillsTenant(template, issuer string) bool {
	before, after, isTemplate := strings.Cut(template, "/{tenantid}")
	rest, hasStart := strings.CutPrefix(issuer, before+"/")
	tenant, hasEnd := strings.CutSuffix(rest, after)
	return isTemplate && hasStart && hasEnd && tenant != "" && !strings.ContainsAny(tenant, "/?#")
}

// checkPKCE refuses an issuer whose metadata does not declare PKCE with S256, as the specification demands.
// oauth.assumePkce stands in for metadata that is silent, but not for metadata that lists only other methods.
func (t Target) checkPKCE(d *discovery) error {
	switch methods := d.server.CodeChallengeMethodsSupported; {
	case !d.hasIssuerMetadata || slices.Contains(methods, "S256"):
		return nil
	case len(methods) > 0:
		return fmt.Errorf("its authorization server supports PKCE only with %q, and a safe login needs S256", methods)
	case !t.settings().AssumePKCE:
		return settingError(fmt.Sprintf("the metadata of its authorization server %q has no code_challenge_methods_supported, so it may not protect a login with PKCE. %s",
			excerpt(d.issuer), assumePKCEAdvice))
	}
	return nil
}

// checkResponseIssuer applies RFC 9207 to the redirect that ends a login, whether that has a code or an error.
func (d *discovery) checkResponseIssuer(query url.Values) error {
	got, want := query.Get("iss"), d.server.Issuer
	switch {
	case got == "" && d.server.AuthorizationResponseIssParameterSupported:
		return errors.New("the authorization server promises to name itself in its answers, but none was received")
	case got != "" && got != want && !fillsTenant(want, got):
		return fmt.Errorf("the answer came from another issuer: %q does not match expected issuer %q", excerpt(got), excerpt(want))
	}
	return nil
}
