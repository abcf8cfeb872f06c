//! Everything that touches this host: finding the cluster, transactions, supervisors, sockets.
