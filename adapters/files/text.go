package files

import "io"

// DecodeText undoes gzip, UTF-16 and a byte-order mark, for input that Load does not read.
func DecodeText(raw io.Reader) (io.Reader, error) { return decodeText(raw) }
