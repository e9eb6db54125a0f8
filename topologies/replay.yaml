# Calibrated traces of one or more crystals -> hits -> events -> gamma rays.
#
#   agaflow run replay --set input='Data/*/traces_*.adf' --set basis=bases --out out
#
# Any option of an actor can be set too, as in --set psa.method=adaptive --set track.recoil.beta=0.1
vars:
  input:      # data:ccrystal frames: a file, or a pattern for files that are each in time order
  basis:      # a .npz file, or a folder with one for each crystal (00A.npz) or shape (A.npz); or nominal
  geometry:   # a CrystalPositionLookUpTable; blank for the full array as built in

actors:
  read:  { use: adf-reader, files: $input, order: time }
  psa:   { use: psa, from: read, basis: $basis }
  build: { use: event-builder, from: psa, window: 500 ns }
  track: { use: tracking, from: build, geometry: $geometry }
  save:  { use: adf-writer, from: track, file: tracked.adf }
