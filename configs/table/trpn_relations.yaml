title: "TRPN's Fig. 3"
kind: relations
