export type ClusterErrorCode =
  | 'cluster_mismatch'
  | 'database_unavailable'
  | 'database_unsuitable'
  | 'mesh_moved'
  | 'mesh_unavailable'
  | 'not_a_peer'
  | 'unknown_engine';
