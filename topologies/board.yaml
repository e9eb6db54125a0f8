# Emulates one crystal's board, for the `readout` topology: simulated raw frames over UDP, until Ctrl-C.
#
#   agaflow run board --set send.loss=0.01 --set send.reordering=0.01
#
# To send a file at a set rate instead, put `{ use: adf-reader, files: raw.adf }` in the simulator's place.
vars:
  address: 30200      # where the readout listens
  crystal: 00A
  rate: 50 kHz        # of decays; about one in a hundred gives the crystal a frame
out: board-run

actors:
  crystal: { use: simulator, crystals: $crystal, rate: $rate, endless: true, real_time: true }
  send:    { use: udp-sender, from: crystal, to: $address }
