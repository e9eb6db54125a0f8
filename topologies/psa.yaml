# Pulse-shape analysis: a file of data:ccrystal frames in, a plain ADF file of data:psa frames out.
#
#   agaflow run psa --set input=traces_0000.adf --set basis=00A.npz
#
# Any option of the actor can be set too, as in --set method=adaptive --set psa.exponent=1/2
vars:
  input:
  basis: # a .npz file; a folder with one for each crystal (00A.npz) or shape (A.npz); or nominal
  output: psa.adf
  method: # subspace, the default, adaptive or full
actors:
  read: { use: adf-reader, files: $input }
  psa:  { use: psa, from: read, basis: $basis, method: $method }
  save: { use: adf-writer, from: psa, file: $output }
