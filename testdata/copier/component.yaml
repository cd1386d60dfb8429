name: copier
namespace: copier
controllers: [{deployment: copier, source: ., local: {}}]
settings:
  trustCache: {default: false, flag: --trust-cache}
  ignoreTombstones: {default: false, flag: --ignore-tombstones}
