//go:build !linux

package control

import (
	"net"
	"path/filepath"
)

func peerOf(net.Conn) int { return nobody }

func withShortPath(folder string, use func(path string) error) error {
	return use(filepath.Join(folder, SocketName))
}
