package engine

import (
	"crypto"
	"crypto/rand"
	_ "crypto/sha1" // the algorithms of digest
	_ "crypto/sha256"
	_ "crypto/sha512"

	lib "modernc.org/libquickjs"
)

func (n native) fillRandom(_ lib.TJSValue, a []lib.TJSValue) lib.TJSValue {
	_, _ = rand.Read(n.bytesOf(a[0])) // it never fails
	return jsUndefined
}

func (n native) digest(_ lib.TJSValue, a []lib.TJSValue) lib.TJSValue {
	name := n.goText(a[0])
	for _, algorithm := range []crypto.Hash{crypto.SHA1, crypto.SHA256, crypto.SHA384, crypto.SHA512} {
		if algorithm.String() == name {
			hash := algorithm.New()
			hash.Write(n.bytesOf(a[1]))
			return n.fromGo(asBuffer, hash.Sum(nil))
		}
	}
	return jsNull
}
