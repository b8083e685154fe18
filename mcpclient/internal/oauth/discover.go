package oauth

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
)

// A discovery is what a server and its authorization server publish about logging in.
type discovery struct {
	resource *oauthex.ProtectedResourceMetadata
	server   *oauthex.AuthServerMeta

	// issuer is what credentials are bound to. It is always the address for which the metadata was fetched, never
	// the name that oauth.issuer accepts, because any document can claim that name.
	issuer string

	hasResourceMetadata bool // if not, resource holds the defaults of revision 2025-03-26
	hasIssuerMetadata   bool // if not, server holds them
}

// discover finds the server's authorization server. metadataURL is the address that a challenge named, if any.
// On an error, the discovery still tells which metadata was found.
func (t Target) discover(ctx context.Context, metadataURL string) (*discovery, error) {
	d, documents := &discovery{}, &documentCache{byURL: map[string]document{}}
	server, err := url.Parse(t.Launch.URL)
	if err != nil {
		return d, errors.New("the url does not parse")
	}
	if err := d.findResource(ctx, documents, server, metadataURL); err != nil {
		return d, err
	}
	if len(d.resource.AuthorizationServers) == 0 {
		return d, errors.New("the server's metadata names no authorization server")
	}
	return d, t.findIssuer(ctx, documents, d)
}

// findResource takes the first resource metadata that describes the server and names an authorization server.
func (d *discovery) findResource(ctx context.Context, documents *documentCache, server *url.URL, metadataURL string) error {
	const wellKnown = "/.well-known/oauth-protected-resource"
	root, path := server.Scheme+"://"+server.Host, server.EscapedPath()
	// The last address is not the specification's. A server that is mounted under a path can publish nowhere else.
	addresses := []string{root + wellKnown + path, root + wellKnown, root + strings.TrimSuffix(path, "/") + wellKnown}
	if named, err := server.Parse(metadataURL); metadataURL != "" && err == nil { // some challenges give only a path
		addresses = slices.Insert(addresses, 0, named.String())
	}
	var firstErr error
	for _, address := range addresses {
		for _, name := range resourceNames(server) {
			resource, err := oauthex.GetProtectedResourceMetadata(ctx, address, name, documents.client())
			if err != nil {
				firstErr = cmp.Or(firstErr, err)
				continue
			}
			d.resource, d.hasResourceMetadata = resource, true
			if len(resource.AuthorizationServers) > 0 {
				return nil
			}
		}
	}
	switch {
	case d.hasResourceMetadata:
		return nil
	case metadataURL != "":
		return firstErr
	}
	// In revision 2025-03-26 a server is its own authorization server.
	d.resource = &oauthex.ProtectedResourceMetadata{Resource: root + path, AuthorizationServers: []string{root}}
	return nil
}

// resourceNames lists what a server may call itself: its URL, or a parent of it at the same origin.
func resourceNames(server *url.URL) []string {
	root, path := server.Scheme+"://"+server.Host, server.EscapedPath()
	names := []string{root + path, root + server.RequestURI()}
	for end := len(strings.TrimSuffix(path, "/")); end >= 0; end = strings.LastIndex(path[:end], "/") {
		names = append(names, root+path[:end], root+path[:end]+"/")
	}
	return slices.Compact(names)
}

// bindToIssuer clears the record if its credentials come from another issuer than the discovered one. A configured
// client cannot be cleared, and its secret must not follow a server to wherever it points, so that is an error.
func (t Target) bindToIssuer(r *record, d *discovery) error {
	if r.Issuer == "" || sameIssuer(r.Issuer, d.issuer) {
		return nil
	}
	if t.settings().ClientID != "" {
		return fault.New(fault.AuthRequired, "%q now sends logins to %s, but its oauth.clientId belongs to %s. Configure a client of the new issuer or, if this one is valid there, run the logout command first.",
			t.Server, excerpt(d.issuer), excerpt(r.Issuer))
	}
	*r = record{Challenge: r.Challenge}
	return nil
}

// maxMetadataBytes is the SDK's own limit.
const maxMetadataBytes = 1 << 20

// A documentCache is the HTTP transport of one discovery. The SDK checks addresses and redirects, but it reads
// metadata strictly and does not return a document that it refuses. So the cache tidies each document first, keeps the
// latest for us to inspect, and lets us have one checked again without another request.
type documentCache struct {
	byURL map[string]document
	last  document
}

type document struct {
	status int
	header http.Header
	body   []byte
	err    error
}

func (c *documentCache) client() *http.Client {
	return &http.Client{Transport: c, Timeout: requestTimeout}
}

func (c *documentCache) RoundTrip(request *http.Request) (*http.Response, error) {
	doc, cached := c.byURL[request.URL.String()]
	if !cached {
		doc = fetchDocument(request)
		c.byURL[request.URL.String()] = doc
	}
	c.last = doc
	if doc.err != nil {
		return nil, doc.err
	}
	return &http.Response{StatusCode: doc.status, Header: doc.header, Body: io.NopCloser(bytes.NewReader(doc.body)), Request: request}, nil
}

func fetchDocument(request *http.Request) document {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return document{err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxMetadataBytes))
	if err != nil {
		return document{err: err}
	}
	doc := document{status: response.StatusCode, header: response.Header, body: body}
	doc.tidy()
	return doc
}

// tidy repairs the slips of metadata that is written by hand and served as a static file: a byte order mark, the
// wrong content type, and text in place of a list or a boolean. None of them changes what the document says.
func (d *document) tidy() {
	var members map[string]any
	if json.Unmarshal(bytes.TrimPrefix(d.body, []byte("\uFEFF")), &members) != nil {
		return
	}
	for key, value := range members {
		text, isText := value.(string)
		switch {
		case !isText || key != "authorization_servers" && !strings.HasSuffix(key, "_supported"):
		case text == "true" || text == "false":
			members[key] = text == "true"
		default:
			members[key] = strings.Fields(text)
		}
	}
	d.body, _ = jsonenc.Marshal(members) // what was decoded can be encoded
	d.header.Set("Content-Type", "application/json")
}
