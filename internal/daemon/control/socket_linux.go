package control

import (
	"fmt"
	"net"
	"os"
	"syscall"
)

func peerOf(c net.Conn) int {
	unix, ok := c.(*net.UnixConn)
	if !ok {
		return nobody
	}
	uid := nobody
	if raw, err := unix.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // on failure the peer stays nobody
			if credentials, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
				uid = int(credentials.Uid)
			}
		})
	}
	return uid
}

// withShortPath names the socket through its open folder, since a socket's path may have only 107 bytes.
func withShortPath(folder string, use func(path string) error) error {
	open, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer open.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", open.Fd(), SocketName))
}
