# A board on Ethernet -> a recorded run. With no board at hand, `board` emulates one.
#
#   agaflow run readout --listen 8080
#   agaflow run board                      # in another terminal
#
# Ctrl-C ends the run. It is complete only if every frame that the board sent meanwhile has been recorded.
vars:
  address: 30200      # a port alone is on the loopback address; for a real board, the interface's, as 10.0.0.1:30200
  chunk_size: 2 GB
out: readout-run

actors:
  # One readout takes one board. For several, give each its own port: docs/readout.md has an example.
  readout: { use: udp-readout, listen: $address }
  record:  { use: recorder, from: readout, chunk_size: $chunk_size, compress: true }
