<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <icon name="tensorwood"/>
    <glob pattern="*.onnx"/>
  </mime-type>
  <mime-type type="application/x-xgboost-model">
    <comment>XGBoost model</comment>
    <icon name="tensorwood"/>
    <glob pattern="*.ubj"/>
    <magic>
      <match type="string" offset="0" value="{L\0\0\0\0\0\0\0\x07learner"/>
    </magic>
  </mime-type>
  <mime-type type="application/x-lightgbm-model">
    <comment>LightGBM model</comment>
    <icon name="tensorwood"/>
    <sub-class-of type="text/plain"/>
    <magic>
      <match type="string" offset="0" value="tree\nversion=v"/>
    </magic>
  </mime-type>
  <mime-type type="application/x-catboost-model">
    <comment>CatBoost model</comment>
    <icon name="tensorwood"/>
    <glob pattern="*.cbm"/>
    <magic>
      <match type="string" offset="0" value="CBM1"/>
    </magic>
  </mime-type>
  <mime-type type="application/x-skops">
    <comment>scikit-learn model</comment>
    <icon name="tensorwood"/>
    <glob pattern="*.skops"/>
  </mime-type>
</mime-info>
